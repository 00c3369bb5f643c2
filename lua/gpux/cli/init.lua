-- The command line: parses it, runs a command or a script, and gives the exit status.
local argparse = require "argparse"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local lfs = require "lfs"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"
local task = require "gpux.sweep.task"

local cli = {}

---@type gpux.Command[]
local commands = tables.join(
  require "gpux.cli.commands",
  require "gpux.cli.programs",
  { require "gpux.cli.verify", (require "gpux.cli.new") }
)

local FAILED, WRONG_USAGE = 1, 2
local WITH_A_VALUE = { "-j", "--jobs", "--out", "--shard" }

---Parts may be counted from 0 or from 1, so 0/N and N/N are the same one.
---@param text string
---@return { index: integer, count: integer }?
---@return string problem
local function read_shard(text)
  local index, count = text:match "^(%d+)/(%d+)$"
  index, count = math.tointeger(tonumber(index)), math.tointeger(tonumber(count))
  return index and count and count >= math.max(index, 1) and { index = index % count, count = count } or nil,
    ("--shard takes I/N with I at most N, as in 2/8; got '%s'"):format(text)
end

---@param option string
---@return fun(text: string): integer?, string
local function read_count(option)
  return function(text)
    local count = math.tointeger(tonumber(text))
    return count and count >= 1 and count or nil,
      ("%s takes a whole number of at least 1, got '%s'"):format(option, text)
  end
end

---@return table
local function script_parser()
  local parser = argparse("gpux", "Explore GPU architectures: run a Lua script, or one of the commands below.")
  local usages = tables.map(commands, function(command)
    return ("   %-12s%s"):format(command.name, command.summary)
  end)
  parser:usage [[
Usage: gpux [-j N] [--out DIR] [--fresh] [--slurm | --shard I/N] SCRIPT.lua [script arguments]
       gpux COMMAND ...]]
  parser:epilog(
    "Commands (each has its own --help):\n"
      .. table.concat(usages, "\n")
      .. "\n\nStart with: gpux new NAME\nOr, in a checkout: gpux experiments/sweep_warps.lua"
  )
  parser:option("-j --jobs", "Worker processes for sweeps (default: one a core).", nil, read_count "-j"):argname "N"
  parser
    :option("--out", "The folder for studies.", options.out, function(text)
      return text ~= "" and text or nil, "--out takes a folder, and got an empty name"
    end)
    :argname "DIR"
  parser:flag("--fresh", "Compute every point of a sweep anew.")
  parser:mutex(
    parser:flag("--slurm", "Compute sweeps' points on a Slurm cluster."),
    parser:option("--shard", "Compute only part I of N of each sweep's points.", nil, read_shard):argname "I/N"
  )
  parser:option("--job"):hidden(true) -- with --shard, makes this a task of a Slurm job
  parser:flag("--version", "Show the version and exit."):action(function()
    print("gpux " .. core.version)
    os.exit(0)
  end)
  parser:argument("script", "A Lua file; what follows it is the script's own."):args "?"
  return parser
end

---@param command gpux.Command
---@return table
local function command_parser(command)
  local parser = argparse("gpux " .. command.name, command.summary)
  command.declare(parser)
  if command.takes_program or command.takes_workload then
    parser:option("--max-cycles", "Fail a launch that takes longer.", nil, read_count "--max-cycles"):argname "N"
  end
  return parser
end

---What --help prints, for the man page and shell completion.
---@return string own
---@return { name: string, text: string }[] # each command's
function cli.helps()
  return script_parser():get_help(),
    tables.map(commands, function(command)
      return { name = command.name, text = command_parser(command):get_help() }
    end)
end

---@param parser table
---@param arguments string[]
---@return table?
local function parse(parser, arguments)
  local is_valid, parsed = parser:pparse(arguments)
  if not is_valid then
    check.say("%s\n%s", parsed, parser:get_usage())
    return nil
  end
  return parsed
end

---The position of the first argument that is neither an option nor an option's value.
---@param arguments string[]
---@return integer
local function first_word(arguments)
  local i = 1
  while arguments[i] and arguments[i]:find "^%-" do
    i = i + (tables.find(WITH_A_VALUE, arguments[i]) and 2 or 1)
  end
  return i
end

---Adds the script's own part of the call stack to an error.
---@param problem any
---@return string
local function with_callers(problem)
  local lines = { type(problem) == "string" and problem or "the script raised " .. check.describe(problem) }
  for level = 2, 30 do
    local frame = debug.getinfo(level, "Sl")
    local place = frame and ("%s:%d"):format(frame.source:match "^@(.*)" or frame.short_src, frame.currentline)
    local is_users = frame and frame.currentline > 0 and not frame.source:find(files.library, 1, true)
    if is_users and not lines[1]:find(place:match "[^/]*$" .. ":", 1, true) then
      lines[#lines + 1] = "  called from " .. place
    end
  end
  return table.concat(lines, "\n")
end

---@param status integer to give if it fails
---@param action function
---@param ... any
---@return integer? failure
---@return any
local function attempt(status, action, ...)
  local succeeded, outcome = xpcall(action, with_callers, ...)
  if succeeded then
    return nil, outcome
  end
  io.stdout:flush()
  check.say("%s", outcome)
  return status, nil
end

---@param path string
local function refuse_script(path)
  if files.exists(path .. ".lua") then
    check.fail("there is no command or script '%s'; did you mean %s.lua?", path, path)
  elseif path:find "[./]" then
    check.fail(lfs.attributes(path, "mode") and "%s is a folder, not a script" or "there is no script %s", path)
  end
  check.unknown("command", path, tables.map(commands, "name"))
end

---@param given gpux.Script
local function warn_of_late_options(given)
  -- Other code that it loads may read the arguments too.
  local code = given.text:gsub("require[%s(]*[\"']gpux[\"']", "")
  local may_read = tables.any({ "%f[%w_]arg%f[^%w_]", "%.%.%.", "require", "dofile", "loadfile" }, function(sign)
    return code:find(sign)
  end)
  for _, word in ipairs(may_read and {} or given.arguments) do
    local option = word:match "^(%-j)%d+$" or word:match "^[^=]*"
    if tables.find(WITH_A_VALUE, option) or option == "--fresh" or option == "--slurm" then
      check.warn(("%s does nothing after %s; gpux's own options go before the script"):format(option, given.path))
    end
  end
end

---@param path string
---@param arguments string[]
---@return integer
local function run_script(path, arguments)
  if not files.exists(path) then
    return attempt(WRONG_USAGE, refuse_script, path) or WRONG_USAGE
  end
  return attempt(FAILED, function()
    local given = { path = path, text = files.read(path), arguments = arguments }
    if given.text:find "%.sweep%s*[{(]" or given.text:find "%.search%s*[{(]" then
      core.outlive_pipes() -- it may print before its first sweep
    end
    warn_of_late_options(given)
    require("gpux.cli.script").run(given)
    return options.job and task.fail()
  end) or (options.failed_points > 0 and FAILED or 0)
end

---@param command gpux.Command
---@param arguments string[]
---@return integer
local function run_command(command, arguments)
  local parser = command_parser(command)
  local divide = command.takes_program and tables.find(arguments, "--") or #arguments + 1
  local parsed = parse(parser, { table.unpack(arguments, 1, divide - 1) })
  if not parsed then
    return WRONG_USAGE
  end
  parsed.program = { table.unpack(arguments, divide + 1) }
  options.max_cycles = parsed.max_cycles
  math.randomseed(1)
  local failure, action = attempt(WRONG_USAGE, command.prepare, parsed)
  if failure then
    return failure
  end
  local status
  failure, status = attempt(FAILED, action)
  return failure or command.takes_program and status or 0
end

---@param arguments string[] with the program's own name at 0
---@return integer status
function cli.main(arguments)
  _G.arg = arguments
  local parser, word = script_parser(), first_word(arguments)
  local parsed = parse(parser, { table.unpack(arguments, 1, math.min(word, #arguments)) })
  if not parsed then
    return WRONG_USAGE
  elseif not parsed.script then
    io.stderr:write(parser:get_help(), "\n")
    return WRONG_USAGE
  elseif parsed.script == "help" then
    local topic = tables.where(commands, "name", arguments[word + 1])[1]
    print((topic and command_parser(topic) or parser):get_help())
    return 0
  end
  options.jobs, options.out, options.fresh = parsed.jobs, parsed.out, parsed.fresh
  options.program = arguments[0]:find "/" and files.absolute(arguments[0]) or arguments[0]
  local rest = { table.unpack(arguments, word + 1) }
  local command = tables.where(commands, "name", parsed.script)[1]
  if command then
    return run_command(command, rest)
  end
  options.slurm, options.shard, options.job = parsed.slurm, parsed.shard, parsed.shard and parsed.job
  options.is_replay = options.job ~= nil
  return run_script(parsed.script, rest)
end

return cli
