-- The manual's quick checks. tests/docs/run.lua runs its examples.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

package.path = ("%s;%s/tests/docs/?.lua"):format(package.path, helpers.home)
local examples = require "examples"
local pages = require "pages"
local references = require "references"
local setups = require "setups"

local T = {}

local function page_of(text)
  return pages.parse("docs/p.md", (text:gsub("'''", "```")))
end

function T.test_the_reference_tables_are_current()
  local status, _, errors = helpers.cli(files.shell_quote(helpers.home .. "/docs/generate.lua") .. " --check")
  lu.assertEquals(status, 0, errors)
end

function T.test_every_block_is_an_example_or_marked_as_none()
  local unclaimed = tables.merge(setups)
  for _, page in ipairs(pages.all()) do
    lu.assertEquals(examples.plan(page, setups[page.name] or {}).problems, {})
    unclaimed[page.name] = nil
  end
  lu.assertEquals(tables.sorted_keys(unclaimed), {})
end

function T.test_every_link_and_path_leads_somewhere()
  lu.assertEquals(references.broken(pages.all()), {})
end

function T.test_the_readme_lists_every_page()
  local readme = files.read(helpers.home .. "/README.md")
  for _, page in ipairs(pages.all()) do
    lu.assertTrue(
      page.name == "README" or readme:find(("| [%s.md](%s) |"):format(page.name, page.path), 1, true) ~= nil,
      page.path
    )
  end
end

function T.test_a_block_that_would_not_run_is_noticed()
  for text, problem in pairs {
    ["'''\nls\n'''"] = "p.md:1: a fence must name",
    ["Text\n~~~bash\nls\n~~~"] = "p.md:2: a fence must name",
    ["Text\n\n    ls"] = "p.md:3: indented code",
    ["'''c\nint x;\n'''"] = "needs file=NAME",
    ["'''c file=x.c\nint x;\n'''"] = "no example uses x.c",
    ["'''console\n42\n'''"] = "a transcript starts",
  } do
    lu.assertStrContains(examples.plan(page_of(text), {}).problems[1] or "", problem)
  end
  lu.assertStrContains(
    examples.plan(page_of "Text", { { "gone", because = "why" } }).problems[1],
    "no example has 'gone'"
  )
  lu.assertErrorMsgContains("never closed", page_of, "'''sh\nls")
end

function T.test_blocks_become_steps()
  local page = page_of "'''sh\n# why\na \\\n  b\nslow 9\n'''\n'''console\n$ c\nout\n'''\n'''lua\nprint(1) --> 1\n'''"
  local script, commands, transcript =
    table.unpack(examples.plan(page, { { "9", becomes = "1", because = "x" } }).steps)
  lu.assertEquals({ script[1].line, script.output }, { 12, "...\n1\n..." })
  lu.assertEquals({ commands[1].text, commands[2].text, commands[2].line }, { "a \\\n  b", "slow 1", 5 })
  lu.assertEquals({ transcript[1].text, transcript.output }, { "c", "out" })
end

function T.test_output_must_be_what_the_page_shows()
  lu.assertTrue(examples.is_output("a  1.5%\n...\nz ...", "a\t1.5% \nb\nc\nz 9\n"))
  lu.assertTrue(examples.is_output("...\n2\n...\n3\n...", "2\n3\n"))
  lu.assertFalse(examples.is_output("...\n2\n...", "12\n"))
  for _, output in ipairs { "1x5\nend\n", "1.5\n", "first\n1.5\nend\n", "1.5\nend\nmore\n" } do
    lu.assertFalse(examples.is_output("1.5\nend", output), output)
  end
end

function T.test_a_broken_reference_is_noticed()
  local live = "# A `b`, c\n[x](#a-b-c) [x](../archs/t4.lua) `engine/gpux.h` `record/source.h` `lua/gpux`\n"
  lu.assertEquals(references.broken { page_of(live) }, {})
  for _, text in ipairs {
    "[x](#absent)",
    "[x](absent.md)",
    "`engine/absent`",
    "`absent.c`",
    "`gpux experiments/absent.lua`",
    "'''sh\ngpux tests/absent.lua\n'''",
  } do
    lu.assertEquals(#references.broken { page_of(live .. text) }, 1, text)
  end
end

return T
