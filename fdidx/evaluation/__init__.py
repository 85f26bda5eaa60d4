"""Does FD* help on this data?"""
