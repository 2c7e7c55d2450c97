#!/bin/bash
# The surrogate: it answers from what micro models have computed before, and prints the strains that it cannot answer.
while read -r strain; do
  [ -e "known/$strain" ] || echo "$strain"
done
