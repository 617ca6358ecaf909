"""The one judge of leaks: does this text tell that fact?"""
