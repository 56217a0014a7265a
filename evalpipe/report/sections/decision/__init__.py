"""The sections that answer: do we ship it?"""
