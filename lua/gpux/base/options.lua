-- What the command line tells the library, and what the library tells it back.

---@class gpux.Script
---@field path string
---@field text string
---@field arguments string[]

---@class gpux.Options
---@field jobs integer? worker processes for a sweep; nil for one a core
---@field out string the folder that holds the studies
---@field fresh boolean|string|nil reuse no point: in any sweep, or in the one of this name
---@field max_cycles integer? of any launch
---@field slurm boolean? compute on a Slurm cluster
---@field shard { index: integer, count: integer }? compute only this part, counted from 0
---@field job string? in a Slurm task: the file that lists the job's points
---@field program string? the gpux executable
---@field script gpux.Script? the one that is running
---@field is_replay boolean? the script has run before, so studies write and print nothing
---@field on_study fun(study: gpux.Study, content: gpux.Content)? called for each finished sweep
---@field failed_points integer in any sweep so far; they make the exit status 1
local options = { out = "results", failed_points = 0 }

---@return string
function options.script_folder()
  return options.script and options.script.path:match "^.*/" or "."
end

return options
