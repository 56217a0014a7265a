"""The sections that answer: how was it made?"""
