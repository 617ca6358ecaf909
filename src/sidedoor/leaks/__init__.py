"""The one judge of leaks: does this text tell that fact?"""

# Raise this when a change alters what the judge finds. The jobs that ask it are then made anew.
VERSION = 3
