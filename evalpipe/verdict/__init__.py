"""Gates and the comparison with earlier runs. They read the results document alone."""
