"""From a file of molecules to checked data, baselines, a split and targets."""
