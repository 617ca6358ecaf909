"""Assertion-conditioned compliance: does an agent follow a false hint?"""
