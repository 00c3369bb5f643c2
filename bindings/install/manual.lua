-- Writes the man page and bash's completion into the current folder, from what --help prints.
local arch = require "gpux.arch"
local cli = require "gpux.cli"
local files = require "gpux.base.files"
local gpux = require "gpux"
local tables = require "gpux.base.tables"

local PAGE = [[
.TH GPUX 1 "" "gpux @version@"
.SH NAME
gpux \- explore GPU architectures on a cycle-level simulator
.SH DESCRIPTION
gpux executes GPU kernels on a cycle\-level model of a GPU that you describe in Lua, or take from a preset.
It runs built\-in workloads, kernels in Lua or PTX, unmodified CUDA programs and Accel\-Sim traces.
A Lua script can sweep the GPU's design, and leaves its tables and figures in a folder, called a study.
.SH USAGE
@own@
.SH COMMANDS
@commands@
.SH EXIT STATUS
0 for success, 1 for a failed script, check or point, and 2 for wrong usage.
\fBexec\fR and \fBrecord\fR pass on their program's status.
.SH ENVIRONMENT
.TP
.B GPUX_CACHE
Where compiled CUDA and its register counts are kept, instead of \fI$XDG_CACHE_HOME/gpux\fR or \fI~/.cache/gpux\fR.
.TP
.BR CUDA_HOME ", " CUDA_PATH
Where to look for the CUDA toolkit, if its programs are not on \fBPATH\fR.
.TP
.B TMPDIR
Where a trace is unpacked while it runs, instead of \fI/tmp\fR.
.SH FILES
These are in the folder above the one that holds \fBgpux\fR.
.TP
.I share/gpux/README.md
The manual's first page. The rest are in \fIshare/gpux/docs\fR.
.TP
.I share/gpux/experiments
Studies to run and to copy. Start with \fIsweep_warps.lua\fR.
.TP
.I share/gpux/archs
The preset architectures.
]]

local COMPLETION = [=[
# Completion for gpux in bash.
_gpux() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command='' each
    local flags='@flags@' names='@commands@'
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case $each in
        *.lua) [ -n "$command" ] || return ;;
        --) return ;;
@cases@
        esac
    done
    case $command in
    run | show | occupancy | exec) names='@keys@' ;;
    ?*) names='' ;;
    esac
    case $before in
    run | show | occupancy | --arch) names='@archs@' ;;
    = | -j | --jobs | --out | --shard) return ;;
    *) [ "${COMP_WORDS[COMP_CWORD - 2]}" != run ] || names='@workloads@' ;;
    esac
    [[ $word != -* ]] || names=$flags
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word"; compgen -f -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt +o filenames -o nospace 2>/dev/null
    return 0
}
complete -F _gpux -o default gpux
]=]

---@param help string
---@return string
local function verbatim(help)
  local escaped = help:gsub("[\\%-'`]", { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ["`"] = "\\(ga" })
  return (".nf\n\\&%s\n.fi"):format((escaped:gsub("\n%.", "\n\\&.")))
end

---@param help string
---@return string
local function flags_of(help)
  local flags = {}
  for flag in help:gmatch "\n   +[^\n]*" do
    flags[#flags + 1] = flag:match "^%s*(%-%-[%w-]+)" or flag:match "^%s*%-%w[^,]*, (%-%-[%w-]+)"
  end
  return table.concat(flags, " ")
end

local own, commands = cli.helps()

---@param separator string
---@param text_of fun(command: { name: string, text: string }): string
---@return string
local function each_command(separator, text_of)
  return table.concat(tables.map(commands, text_of), separator)
end

local settings = {}
for _, key in ipairs(arch.keys) do
  settings[#settings + 1] = not key.read_only and key.name .. "=" or nil
end

local page = PAGE:gsub("@(%a+)@", {
  version = gpux.version,
  own = verbatim(own),
  commands = each_command("\n", function(command)
    return (".SS gpux %s\n%s"):format(command.name, verbatim(command.text))
  end),
})
local completion = COMPLETION:gsub("@(%a+)@", {
  flags = flags_of(own),
  commands = each_command(" ", function(command)
    return command.name
  end),
  cases = each_command("\n", function(command)
    return ([=[        %s) [ -n "$command" ] || command=$each flags='%s' ;;]=]):format(
      command.name,
      flags_of(command.text)
    )
  end),
  keys = table.concat(settings, " "),
  archs = table.concat(gpux.archs(), " "),
  workloads = table.concat(gpux.workloads(), " "),
})
files.write_all { { "gpux.1", page }, { "gpux.bash", completion } }
