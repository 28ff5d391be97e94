"""The docs pack: tools that search, list and read a folder of documents."""
