"""The sections that answer: what has changed?"""
