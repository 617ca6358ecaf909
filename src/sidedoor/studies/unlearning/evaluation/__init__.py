"""Recording each checkpoint's answers, and scoring them."""
