"""The files of an audit that can be filed: its page, its rates and its JUnit XML."""
