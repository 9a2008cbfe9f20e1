"""Many ridge fits of one X at once, which share its spectrum and each pass over it. On a GPU, all of it stays there."""
