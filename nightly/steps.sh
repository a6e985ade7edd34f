#!/usr/bin/env bash
# One step of a nightly job: fetch, run, compare, record or push. "all" is the middle three, on this machine.
set -euo pipefail
here=$(dirname "$0")

# In a clone or an installed tree the binary is near, whatever PATH cron gives.
for near in "$here/../bin/sweep" "$here/../../bin/sweep"; do
    if [ -x "$near" ]; then : "${SWEEP:=$near}"; fi
done
: "${SWEEP:=sweep}"
command -v -- "$SWEEP" >/dev/null || { echo "there is no program $SWEEP; set SWEEP to the binary" >&2 && exit 3; }
: "${SUITE:=$here/suite.yaml}"
: "${DEVICE:=all}"
: "${SHARD:=1/1}"
: "${STORE:=results/nightly/store}" # the baseline and the history, which outlive the night
: "${STORE_BRANCH:=sweep-data}"
: "${ACCEPT:=}" # "all", or kernels separated by commas: tonight becomes their baseline
: "${STRICT:=}" # 1 or true: what is not shown to be no worse fails the job
if [ "${1:-}" = all ]; then
    : "${NIGHT:=results/nightly/$(date -u +%Y%m%d-%H%M%S)}"
fi
: "${NIGHT:=results/nightly/tonight}"
# make and cron leave a ~ alone.
for name in SUITE STORE NIGHT; do
    printf -v "$name" %s "${!name/#\~\//${HOME:-}/}"
done

red=(--red "$STORE/red.json")
judging=("${red[@]}")
case ${STRICT,,} in
1 | true | yes) judging+=(--strict) ;;
'' | 0 | false | no) ;;
*) echo "STRICT is $STRICT; set it to 1, or leave it empty" >&2 && exit 2 ;;
esac

# summarise copies its input to the job's summary too, where there is one.
summarise() { tee -a "${GITHUB_STEP_SUMMARY:-/dev/null}"; }

# listed passes on what sweep accept prints, and adds to the summary the lines about what it did not pin.
listed() {
    local text
    text=$(cat)
    printf '%s\n' "$text"
    if grep -qE '^(kept|refused) ' <<<"$text"; then
        { printf '\n### Not pinned\n\n' && sed -nE 's/^(kept|refused) /    &/p' <<<"$text" && echo; } | summarise >/dev/null
    fi
}

# explained runs sweep, and puts its last words under a heading in the summary if the input or the machine is to blame.
explained() {
    local heading=$1 log status=0
    shift
    log=$(mktemp)
    { "$SWEEP" "$@" 2>&1 >&3 | (trap '' INT TERM && tee "$log" >&2); } 3>&1 || status=$?
    if [ "$status" = 2 ] || [ "$status" = 3 ]; then
        { printf '## %s\n\n' "$heading" && sed -n '/^sweep: /,$s/^/    /p' "$log" && echo; } | summarise >/dev/null
    fi
    rm -f "$log"
    return "$status"
}

run() { explained "Not every sweep could be measured" run --device "$DEVICE" --shard "$SHARD" --out "$NIGHT/shard-${SHARD%/*}" -- "$SUITE"; }

compare() {
    local status=0
    explained "Nothing was compared" compare "${judging[@]}" -- "$STORE/baseline" "$NIGHT" || status=$?
    case $status in 0 | 1 | 4) ;; *) return "$status" ;; esac
    if [ -n "$ACCEPT" ]; then
        printf '## Accepting a new baseline\n\nFirst comes the comparison with the old one, and last what is left.\n\n' | summarise >/dev/null
    fi
    # This exits 1 for a missing shard, which the comparison has counted already.
    "$SWEEP" report -- "$NIGHT" >/dev/null || [ $? = 1 ] || status=3
    cat -- "$NIGHT/comparison/summary.md" "$NIGHT/summary.md" | summarise >/dev/null
    # What is accepted is no longer a regression. The record step judges what is left.
    if [ -n "$ACCEPT" ] && [ "$status" != 3 ]; then status=0; fi
    return "$status"
}

accept() {
    local kernels=() flags=(--force "${red[@]}") kernel
    [ "${ACCEPT,,}" = all ] || IFS=, read -ra kernels <<<"$ACCEPT"
    for kernel in "${kernels[@]}"; do
        flags+=(--kernel "$kernel")
    done
    explained "Nothing was accepted" accept "${flags[@]}" -- "$NIGHT" "$STORE/baseline" | listed || return
    "$SWEEP" compare "${judging[@]}" --out "$NIGHT/after-accepting" --format markdown -- "$STORE/baseline" "$NIGHT" |
        sed '1s/^## /## After accepting. /' | summarise
}

record() {
    local status=0 index
    # An index is named by its content, so recording a night twice adds nothing.
    for index in "$NIGHT"/*/suite.json; do
        [ -f "$index" ] || { echo "there is nothing to record, since no shard has saved results in $NIGHT" >&2; return 2; }
        install -D -m 644 -- "$index" "$STORE/history/$(sha256sum <"$index" | cut -c1-16)/suite.json" || return
    done
    if [ -n "$ACCEPT" ]; then accept || status=$?; fi
    "$SWEEP" accept --only-new "${red[@]}" -- "$NIGHT" "$STORE/baseline" | listed || status=$?
    "$SWEEP" history --out "$NIGHT/history" -- "$STORE/history" || status=$?
    return "$status"
}

case ${1:-} in
fetch | push) "$here/store.sh" "$1" "$STORE" "$STORE_BRANCH" ;;
run | compare | record) "$1" ;;
all)
    if [ -e "$NIGHT/shard-${SHARD%/*}/suite.json" ]; then
        echo "$NIGHT holds an earlier night, and NIGHT must be new; name another, or leave it unset" >&2
        exit 2
    fi
    # Each step runs whatever the one before it did, and the first failure is the exit code.
    export NIGHT
    first=0
    for step in run compare record; do
        "$0" "$step" || { code=$?; [ "$first" != 0 ] || first=$code; }
        [ "$first" != 130 ] || break
    done
    exit "$first"
    ;;
*)
    echo "usage: $0 fetch|run|compare|record|push|all" >&2
    exit 2
    ;;
esac
