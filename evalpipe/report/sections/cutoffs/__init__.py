"""The sections that answer: at which cutoff?"""
