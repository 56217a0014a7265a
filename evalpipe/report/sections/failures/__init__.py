"""The sections that answer: where does it fail?"""
