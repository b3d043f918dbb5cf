# shellcheck shell=bash
# Runs a script as timed parts, some of them at once. When the script ends, this waits for them all,
# prints their times, and fails the script unless each one passed. Source it from the project's root.

# Each part has a NAME.log here, and a NAME.result with its start, its outcome and its seconds.
parts=target/parts lanes=()
rm -rf "$parts"
mkdir -p "$parts"

# part NAME COMMAND...: prints the command's output once it has ended. A failure does not stop the script.
part() {
  local name=$1 started=$SECONDS outcome=ok
  echo "$started UNFINISHED -" >"$parts/$name.result"
  echo "-- $name started at $started s"
  "${@:2}" </dev/null >"$parts/$name.log" 2>&1 || outcome=FAILED
  echo "$started $outcome $((SECONDS - started))" >"$parts/$name.result"
  echo "== $name: $outcome, $((SECONDS - started)) s" | flock "$parts/output.lock" cat - "$parts/$name.log"
}

# passed NAME...
passed() {
  local name
  for name in "$@"; do grep -qs ' ok ' "$parts/$name.result" || return 1; done
}

# meanwhile COMMAND...: runs a part, or a function of parts, in the background.
meanwhile() {
  {
    trap - INT QUIT # Bash would shield it from Ctrl-C.
    "$@"
  } &
  lanes+=($!)
}

# Waits for all that runs in the background. Fails if any of it broke off.
wait_for_parts() {
  local lane status=0
  for lane in "${lanes[@]}"; do wait "$lane" || status=1; done
  lanes=()
  return $status
}

finish() {
  local status=$? result name started outcome seconds rows=()
  wait_for_parts || status=1
  for result in "$parts"/*.result; do
    name=$(basename "$result" .result)
    read -r started outcome seconds <"$result"
    rows+=("$(printf '%-18s %6s %8s  %s' "$name" "$started" "$seconds" "$outcome")")
    passed "$name" || status=1
  done
  printf '\n%-18s %6s %8s\n' part start seconds
  printf '%s\n' "${rows[@]}" | sort -s -n -k2,2
  printf '%-18s %6s %8s  %s\n' all 0 "$SECONDS" "$( ((status)) && echo FAILED || echo ok)"
  exit "$status"
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
