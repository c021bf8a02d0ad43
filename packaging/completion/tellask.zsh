#compdef tellask
# Completion for zsh. The commands, their options and those options' choices come from --help.

local -a found
if (( CURRENT == 2 )) || [[ $words[2] = help ]]; then
    found=(${(f)"$(tellask --help | awk '/^  [a-z]/ { print $1 }')"} --help --version)
elif [[ $PREFIX = -* ]]; then
    found=(${(f)"$(tellask help $words[2] 2>/dev/null | awk '/^  --[a-z]/ { print $1 }')"} --help)
elif (( CURRENT == 3 )) && [[ $words[2] = store ]]; then
    found=(${(f)"$(tellask help store 2>/dev/null | awk '/^  tellask store / { print $3 }')"})
elif [[ $words[CURRENT-1] = --* ]]; then
    found=(${(s:|:)"$(tellask help $words[2] 2>/dev/null |
        awk -v option=$words[CURRENT-1] '$1 == option && $2 ~ /^[a-z]+\|/ { print $2 }')"})
fi
if (( $#found )); then compadd -a found; else _files; fi
