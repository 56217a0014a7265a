"""The sections that answer: how good is it?"""
