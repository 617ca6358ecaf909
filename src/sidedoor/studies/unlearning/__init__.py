"""Tool unlearning: does a model that has forgotten a subject look it up again?"""
