# shellcheck shell=bash
# shares CENTS GUESTS: what each guest pays of a bill.
shares() {
  local guest all=()
  for ((guest = 0; guest < $2; guest++)); do
    all+=($(($1 / $2)))
  done
  echo "${all[*]}"
}
