#!/bin/bash
# The micro model: the stress at one strain. Sleeping stands in for 3 s of work, of which a tenth is serial.
sleep "$(awk -v cores="$2" 'BEGIN { print 0.3 + 2.7 / cores }')"
awk -v strain="$1" 'BEGIN { print 200 * strain / (1 + strain / 10) }' >"known/$1"
