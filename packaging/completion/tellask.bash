# shellcheck shell=bash
# Completion for bash. The commands, their options and those options' choices come from --help.

_tellask() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=
    local program=${1/#\~\//$HOME/}
    if [ "$COMP_CWORD" -eq 1 ] || [ "${COMP_WORDS[1]}" = help ]; then
        words="$("$program" --help | awk '/^  [a-z]/ { print $1 }') --help --version"
    elif [[ $word = -* ]]; then
        words="$("$program" help "${COMP_WORDS[1]}" 2>/dev/null | awk '/^  --[a-z]/ { print $1 }') --help"
    elif [ "$COMP_CWORD" -eq 2 ] && [ "$before" = store ]; then
        words=$("$program" help store 2>/dev/null | awk '/^  tellask store / { print $3 }')
    elif [[ $before = --* ]]; then
        words=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null |
            awk -v option="$before" '$1 == option && $2 ~ /^[a-z]+\|/ { gsub(/\|/, " ", $2); print $2 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _tellask tellask
