# shellcheck shell=bash
# Bash completion for memsnap. It asks the program; with no answer, bash offers file names.

_memsnap() {
    local program=${1/#\~\//$HOME/} line=${COMP_LINE:0:COMP_POINT}
    # A debugger's options are its own.
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^(lldb|gdb)$ ]] && return
    mapfile -t COMPREPLY < <("$program" complete -- "memsnap ${line#*"$1"}" 2>/dev/null)
    if ((COMP_CWORD > 1)); then
        compopt -o filenames
    fi
}

complete -o default -F _memsnap memsnap
