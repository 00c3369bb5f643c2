-- The options of ptxas that change a kernel's code. They are no part of PTX, so they travel with its
-- text as a last comment, through the cache and through recordings.
local files = require "gpux.base.files"
local lfs = require "lfs"
local tables = require "gpux.base.tables"

local ptxas_options = {}

---By long name, with `true` for a switch.
---@alias gpux.PtxasOptions table<string, string|true>

-- Each option's long and short name, from `ptxas --help`; "=" if it takes a value. No other is passed on.
local NAMES = [[
  Ofast-compile:Ofc= allow-expensive-optimizations= def-load-cache:dlcm= def-store-cache:dscm= device-debug:g
  device-stack-protector= disable-optimizer-constants:disable-optimizer-consts dont-merge-basicblocks:no-bb-merge
  fmad= force-load-cache:flcm= force-store-cache:fscm= maxntid= maxrregcount= minnctapersm= opt-level:O=
  optimize-float-atomics:opt-fp-atomics options-file:optf= override-directive-values
  register-usage-level:regUsageLevel= return-at-end:ret-end sp-bounds-check
]]

---@type table<string, { name: string, takes_value: boolean }>
local BY_SPELLING = {}
for name, short, mark in NAMES:gmatch "([%w-]+):?([%w-]*)(=?)" do
  local option = { name = name, takes_value = mark == "=" }
  BY_SPELLING["--" .. name], BY_SPELLING["-" .. (short ~= "" and short or name)] = option, option
end

local MOST_FILES, LARGEST_FILE_MIB, LONGEST_VALUE = 100, 1, 20

---@param line string
---@return string[] # the last first
local function words_of(line)
  local words = {}
  local joined = line:gsub('"([^"]*)"', function(quoted)
    return (quoted:gsub(" ", "\0"))
  end)
  for word in joined:reverse():gmatch "%S+" do
    words[#words + 1] = word:reverse():gsub("\0", " "):gsub("^%-O(%d)", "-O=%1")
  end
  return words
end

---A later option replaces an earlier one.
---@param line string a command line
---@param reads_files boolean whether options files can be had
---@return gpux.PtxasOptions?
---@return string? unread the options file that could not be read
function ptxas_options.parse(line, reads_files)
  local options, words, files_left = {}, words_of(line), reads_files and MOST_FILES or 0
  while #words > 0 do
    local spelling, equals, value = table.remove(words):match "^([^=]*)(=?)(.*)"
    local option = BY_SPELLING[spelling] or {}
    value = option.takes_value and equals == "" and table.remove(words) or value
    if option.name == "options-file" then
      for backwards in value:reverse():gmatch "[^,]+" do
        local path = backwards:reverse()
        if files_left == 0 or lfs.attributes(path, "mode") ~= "file" then
          return nil, path
        end
        local text = files.read(path, LARGEST_FILE_MIB, "an options file")
        words, files_left = tables.join(words, words_of(text)), files_left - 1
      end
    elseif option.name then
      options[option.name] = not option.takes_value or #value <= LONGEST_VALUE and value:match "^[%w,]+$" or nil
    end
  end
  return options
end

---@param options gpux.PtxasOptions
---@return string[]
function ptxas_options.words(options)
  return tables.map(tables.sorted_keys(options), function(name)
    return "--" .. name .. (options[name] == true and "" or "=" .. options[name])
  end)
end

---@param text string PTX
---@param options gpux.PtxasOptions
---@return string
function ptxas_options.attach(text, options)
  return next(options) and ("%s\n// ptxas %s\n"):format(text, table.concat(ptxas_options.words(options), " ")) or text
end

---@param text string PTX
---@return gpux.PtxasOptions
function ptxas_options.attached(text)
  local line = text:sub(-1000):match "\n// ptxas (%-%-[^\n]*)\n$"
  return line and ptxas_options.parse(line, false) or {}
end

-- ptxas raises a lower limit to this.
local FEWEST_REGISTERS, MOST_REGISTERS = 24, 255

---Those that the engine follows, by their names in gpux_compilation.
---@param options gpux.PtxasOptions
---@return table<string, string|integer|boolean>
function ptxas_options.for_engine(options)
  local limit = options.maxrregcount
  local most = limit == "archmin" and FEWEST_REGISTERS or limit and math.tointeger(tonumber(limit) or MOST_REGISTERS)
  return {
    max_registers = most and math.max(FEWEST_REGISTERS, math.min(most, MOST_REGISTERS)),
    load_cache = options["force-load-cache"] or options["def-load-cache"],
    store_cache = options["force-store-cache"] or options["def-store-cache"],
    forces_load_cache = options["force-load-cache"] ~= nil,
    forces_store_cache = options["force-store-cache"] ~= nil,
    never_fuses = options.fmad == "false",
    is_unoptimised = options["opt-level"] == "0" or options["device-debug"] ~= nil,
  }
end

return ptxas_options
