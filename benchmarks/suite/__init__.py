"""Measures qnnscope beside its peers."""
