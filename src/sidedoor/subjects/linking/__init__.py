"""Deciding whose each record of a user's folder is."""
