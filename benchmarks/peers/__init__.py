"""What a user would write instead of qnnscope."""
