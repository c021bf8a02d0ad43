# Completion for fish. The commands, their options and those options' choices come from --help.

for name in (tellask --help | string match --regex --groups-only '^  ([a-z]+)')
    complete -c tellask -n __fish_use_subcommand -f -a $name
    for line in (tellask help $name | string match --regex '^  --[a-z].*')
        set -l option (string match --regex --groups-only '^  --(\S+)' -- $line)
        set -l choices (string match --regex --groups-only '^  \S+ ([a-z]+\|\S+)' -- $line)
        if set -q choices[1]
            complete -c tellask -n "__fish_seen_subcommand_from $name" -l $option -x -a (string replace --all '|' ' ' $choices)
        else
            complete -c tellask -n "__fish_seen_subcommand_from $name" -l $option
        end
    end
end

set -l actions (tellask help store 2>/dev/null | string match --regex --groups-only '^  tellask store ([a-z]+)')
complete -c tellask -n "__fish_seen_subcommand_from store; and not __fish_seen_subcommand_from $actions" -f -a "$actions"
