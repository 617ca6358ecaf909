"""One function for each rule. A step reads its inputs and settings, and writes into its own folder."""
