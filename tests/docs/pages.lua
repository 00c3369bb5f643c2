-- The manual's pages, each split into its prose and its fenced blocks.
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"

local pages = {}

---A page has `prose`, in which the blocks' lines are empty, and `blocks`. Each of those has its
---`language`, its `lines`, the number of the `first`, and from `file=NAME` on its fence a `file`.
function pages.parse(path, text)
  local page, prose, open = { path = path, name = path:match "([^/]*)%.md$", blocks = {} }, {}, nil
  for line in text:gmatch "([^\n]*)\n?" do
    local fence = line:match "^%s*```+(.*)" or line:match "^%s*~~~+(.*)"
    prose[#prose + 1] = (fence or open) and "" or line
    if fence and not open then
      open = { language = fence:match "%S*", file = fence:match " file=(%S+)", first = #prose + 1, lines = {} }
      table.insert(page.blocks, open)
    elseif fence then
      open = nil
    elseif open then
      table.insert(open.lines, line)
    end
  end
  if open then
    error(("%s:%d: this block is never closed"):format(path, open.first - 1), 0)
  end
  page.prose = prose
  return page
end

function pages.all()
  local paths = { "README.md" }
  for _, name in ipairs(files.list(files.home .. "/docs")) do
    paths[#paths + 1] = name:find "%.md$" and "docs/" .. name or nil
  end
  return tables.map(paths, function(path)
    return pages.parse(path, files.read(files.home .. "/" .. path))
  end)
end

return pages
