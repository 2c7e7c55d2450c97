#!/bin/bash
# The first stage of sweep.xml.
sleep 1
echo "seed $1 in $PWD" >trajectory
