#!/bin/bash
# The macro model: a bar of 24 points that settles in five steps. Each step needs the stress at every point's strain.
# It starts again after a time limit, and its finished tasks do not, so each step has files of its own.
set -euo pipefail
mkdir -p known
for step in 1 2 3 4 5; do
  # Half as many points move as in the step before.
  awk -v step="$step" 'BEGIN { for (i = 1; i <= 24; i++) print i <= 24 / 2 ^ (step - 1) ? i + step / 10 : i + int(log(24 / i) / log(2) + 1.000001) / 10 }' >"strains-$step"

  ecos-broker pilot-add - >/dev/null <<END
{"name": "surrogate-$step", "execution": {"exec": "bash", "args": ["surrogate.sh"], "stdin": "strains-$step", "stdout": "missing-$step"}}
END
  ecos-broker pilot-wait "surrogate-$step" >/dev/null
  count=$(wc -l <"missing-$step")
  echo "step $step: the surrogate knows $((24 - count)) of 24 points"
  [ "$count" -gt 0 ] || continue

  ecos-broker pilot-add - >/dev/null <<END
{"name": "micro-$step", "iteration": {"values": [$(paste -sd, "missing-$step")]},
 "resources": {"numCores": {"min": ${ECOS_MICRO_MIN:-1}, "max": ${ECOS_MICRO_MAX:-3}}},
 "execution": {"exec": "bash", "args": ["micro.sh", "\${itval}", "\${ncores}"]}}
END
  # No later step will need more than this one, so the pilot may give back the rest.
  ecos-broker pilot-keep $((count * ${ECOS_MICRO_MAX:-3}))
  ecos-broker pilot-wait "micro-$step" >/dev/null
done
while read -r strain; do cat "known/$strain"; done <"strains-$step" | awk '{ sum += $1 } END { print "mean stress:", sum / NR }'
