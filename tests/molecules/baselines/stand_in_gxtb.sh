#!/bin/sh
# Not g-xTB: a stand-in that answers in the layout of its output. The energies of water and HBr
# are recorded ones of version 2.0.1; other molecules choose a way to go wrong.
here=$(dirname "$0")
echo "$* threads=$OMP_NUM_THREADS files=$(ls)" >> "$here/calls"
echo "   * xtb version 6.7.1 (stand-in)"
case "$*" in *--iterations*) [ -e "$here/is-2.0.0" ] || exit 128 ;; esac
case $(awk 'NR == 3 { print $1 }' "$1") in
  O) energy=-76.437427653
     printf ' -0.60\n 0.30\n 0.30\n' | head -n "$(head -n 1 "$1")" > charges ;;
  H) energy=-2574.604731766
     echo " Atomic charges and shell populations"
     echo "   #    Z           q          s"
     echo "   1    1 H     0.218209   0.781791"
     echo "   2   35 Br   -0.218209   1.956732   5.261477" ;;
  S) sleep 600 & echo $! > "$here/sleeper"; wait ;;
  N) echo "abnormal termination"; exit 128 ;;
  *) energy=NaN; echo 0 0 0 > charges ;;
esac
echo " :: core increment energy   -70.000000000000 Eh ::"
echo "          | TOTAL ENERGY          $energy Eh   |"
