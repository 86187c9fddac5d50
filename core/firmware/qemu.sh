#!/bin/bash
# Runs a firmware image on an emulated Cortex-M4 board and prints its log. What it sends through the
# serial port is saved beside the image, with the extension .qsc.
set -euo pipefail
qemu-system-arm -M mps2-an386 -display none -monitor none -nic none -serial "file:$1.qsc" \
  -semihosting-config enable=on,target=native -kernel "$1" </dev/null |
  defmt-print -e "$1" --log-format '{s}'
