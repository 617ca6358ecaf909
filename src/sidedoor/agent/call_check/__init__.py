"""A check before a call that changes state, for any tools: did the user ask for this?"""
