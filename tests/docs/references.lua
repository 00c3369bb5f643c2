-- Finds the links and the paths of files in a page that lead nowhere.
local files = require "gpux.base.files"
local lfs = require "lfs"
local tables = require "gpux.base.tables"

local references = {}

local FOLDERS = { ".ci", "archs", "bindings", "docs", "engine", "experiments", "lua", "tests" }
local SOURCES = { "c", "h", "cuh", "lua", "md" }

-- Files that are the reader's, that gpux writes, or that are another project's.
local ELSEWHERE = {
  "NAME.lua",
  "common/power_func.h",
  "cuda_occupancy.h",
  "mine.lua",
  "results.lua",
}

local function list_checkout(folder, paths)
  for _, name in ipairs(files.list(files.home .. "/" .. folder)) do
    paths[#paths + 1] = "/" .. folder .. "/" .. name
    list_checkout(folder .. "/" .. name, paths)
  end
  return paths
end

local checkout = {}
for _, folder in ipairs(FOLDERS) do
  list_checkout(folder, checkout)
end
local all_paths = table.concat(checkout, "\n") .. "\n/README.md\n"

---As GitHub makes them from headings.
local function has_anchor(page, anchor)
  for _, line in ipairs(page.prose) do
    local heading = line:match "^#+ (.*)"
    if heading and heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
      return true
    end
  end
  return false
end

local function is_live_link(page, target, by_path)
  local file, anchor = target:match "^([^#]*)#?(.*)"
  local path = files.normalised("/" .. (file == "" and page.path or page.path:gsub("[^/]*$", "") .. file)):sub(2)
  if anchor ~= "" then
    return by_path[path] ~= nil and has_anchor(by_path[path], anchor)
  end
  return lfs.attributes(files.home .. "/" .. path) ~= nil
end

local function is_from_the_top(word)
  return tables.find(FOLDERS, word:match "^([^/]*)/") ~= nil
end

---A name with no top folder may be the end of any path, or a file of the page's own examples.
local function is_live_path(word, code)
  if is_from_the_top(word) then
    return word:find "%u%u" ~= nil or lfs.attributes(files.home .. "/" .. word) ~= nil
  end
  return not tables.find(SOURCES, word:match "^[%w_][%w_/]*%.(%a+)$")
    or word:find "^share/"
    or word:find "^include/"
    or tables.find(ELSEWHERE, word)
    or all_paths:find("/" .. word .. "\n", 1, true)
    or code:find(word, 1, true)
end

local function words_of(text)
  return text:gmatch "[%w_./-]*[%w_/]"
end

local function check_page(page, by_path, complain)
  local code = table.concat(tables.map(page.blocks, function(block)
    return table.concat(block.lines, "\n")
  end))
  for number, line in ipairs(page.prose) do
    for target in line:gsub("`[^`]*`", ""):gmatch "%]%(([^)]*)%)" do
      if not target:find "^https://" and not is_live_link(page, target, by_path) then
        complain(number, "the link " .. target)
      end
    end
    for span in line:gmatch "`([^`]*)`" do
      for word in words_of(span) do
        if not is_live_path(word, code) and (word == span or is_from_the_top(word)) then
          complain(number, "the path " .. word)
        end
      end
    end
  end
  for _, block in ipairs(page.blocks) do
    for word in words_of(table.concat(block.lines, "\n")) do
      if is_from_the_top(word) and not is_live_path(word, code) then
        complain(block.first, "the path " .. word)
      end
    end
  end
end

function references.broken(pages)
  local by_path, problems = {}, {}
  for _, page in ipairs(pages) do
    by_path[page.path] = page
  end
  for _, page in ipairs(pages) do
    check_page(page, by_path, function(line, what)
      problems[#problems + 1] = ("%s:%d: %s leads nowhere"):format(page.path, line, what)
    end)
  end
  return problems
end

return references
