# The manual quotes benchmarks and examples, not the results of the study.
article: false
