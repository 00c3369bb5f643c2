local browser = require "browser"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local lu = require "luaunit"
local report = require "gpux.report"

local T = {}

local function hash(digit)
  return digit:rep(32)
end

-- As text, the cycles would sort 100, 1234567, 9, and the workloads k10, k2.
local HEADER = "arch,workload,l2.size,status,error,bottleneck,cycles,dram.utilization,l1.hits,seconds,"
  .. "states.selected,states.wait,speedup,estimated.area\n"
local ROWS = [[
a,k2,1048576,ok,,dram,100,0.875,7,2.5e-06,10,30,1,400.25
a,k2,2097152,failed,"line 3: ""x"", then
more",,,,,,,,,
a,k10,1048576,ok,,issue,1234567,0.25,5,0.001,1,1,-0.123456789,410
b,k10,2097152,infeasible,no room,,,,,,,,,
b,k3,1048576,ok,,dram,9,0.5,6,1e-07,3,1,-2,420
]]
local CSV = HEADER .. ROWS

local function manifest()
  return {
    format = 1,
    name = "caches",
    points = 5,
    seed = math.maxinteger,
    versions = { gpux = "1.2.3", lua = "Lua 5.4", engine = hash "1", library = hash "2" },
    script = { path = "my study.lua", hash = hash "3", text = "\nlocal a = 1\r\n\treturn a % 20\n" },
    arguments = { "-n", "it's" },
    sources = { ["lib.lua"] = hash "4" },
    data = {},
    axes = { "l2.size" },
    values = { ["l2.size"] = { 1 << 20, 2 << 20 } },
    derived = {},
    archs = { a = { sms = 2, ["l2.size"] = 6 << 20 }, b = { sms = 4, ["l2.size"] = 6 << 20 } },
    workloads = { k2 = { name = "k", params = { depth = 77 }, code = hash "5" } },
    sample = 4321,
    novelty = { nested = { { leaf = "unforeseen" } }, flag = false },
  }
end

local function visit(script, csv)
  return browser.visit(report.html { manifest = manifest(), csv = csv or CSV, figures = {}, script = true }, script)
end

function T.test_the_table_has_the_code_where_rows_differ_in_it()
  local csv = "arch,workload,status,error,code,cycles,isa\na,k2,ok,,sass,5,sm_80\na,k3,ok,,ptx,7,\n"
  local seen = visit('return { summary: page.text("#summary"), headings: page.texts("#table thead th") };', csv)
  lu.assertStrContains(seen.summary, "Code: SASS, PTX.")
  lu.assertEquals(table.concat(seen.headings, " "), "# arch workload status code cycles")
end

function T.test_the_page_opens_with_counts_and_readable_numbers()
  local seen = visit [[
    return {
      name: page.text("h1"),
      counts: page.texts("#counts a"),
      figures: page.one("#figures").checkVisibility(),
      headings: page.texts("#table thead th"),
      rows: [1, 3, 4].map((row) => page.texts(`#table tbody tr:nth-child(${row}) td`).join("|")),
      exact: page.all("#table tbody tr:nth-child(3) td").map((cell) => cell.title).slice(4, 7),
    };
  ]]
  lu.assertEquals(seen.name, "caches")
  lu.assertEquals(seen.counts, { "3 ok", "1 infeasible", "1 failed" })
  lu.assertFalse(seen.figures)
  lu.assertEquals(
    table.concat(seen.headings, " "),
    "# arch workload l2.size status speedup estimated.areaestimate cycles seconds dram.utilization bottleneck"
  )
  lu.assertEquals(seen.rows, {
    "a|k2|1 MiB|ok|1.000|400.3|100|2.500 µs|87.5%|dram",
    "a|k10|1 MiB|ok|-0.123|410.0|1,234,567|1.000 ms|25.0%|issue",
    "b|k10|2 MiB|infeasible|no room",
  })
  lu.assertEquals(seen.exact, { "-0.123456789", "410", "1234567" })
end

function T.test_sorting_is_numeric_and_stable_with_empty_cells_last()
  local seen = visit [[
    return ["cycles", "cycles", "cycles", "seconds", "speedup", "workload", "workload"].map((name) => {
      page.sort(name);
      const marks = page.all("[aria-sort]").map((th) => `${th.dataset.column} ${th.getAttribute("aria-sort")}`);
      return [...page.texts("#table tbody th"), ...marks].join(" ");
    });
  ]]
  lu.assertEquals(seen, {
    "5 1 3 2 4 cycles ascending",
    "3 1 5 2 4 cycles descending",
    "1 2 3 4 5",
    "5 1 3 2 4 seconds ascending",
    "5 3 1 2 4 speedup ascending",
    "1 2 5 3 4 workload ascending",
    "3 4 5 1 2 workload descending",
  })
end

function T.test_the_filter_takes_words_and_comparisons()
  local expected = {
    K10 = "34",
    ["k10 ok"] = "3",
    room = "4",
    dram = "15",
    ["cycles>=100"] = "13",
    ["cycles < 1,000"] = "15",
    ["status!=ok"] = "24",
    ["arch=b workload=k3"] = "5",
    ["size=2MiB"] = "24",
    ["dram.utilization>50%"] = "1",
    ["seconds<3us"] = "15",
    ["seconds=2.5us"] = "1",
    ["l1.hits=6"] = "5",
    ["speedup<-1"] = "5",
    ["nothing=1"] = "",
    [""] = "12345",
  }
  local seen = visit(([[
    const found = Object.keys(%s).map((filter) => {
      page.type("#filter", filter);
      return [filter, page.texts("#table tbody th").join("")];
    });
    page.click("#counts .failed");
    return { found: Object.fromEntries(found), failed: page.column("status"), range: page.text("#range") };
  ]]):format(json.encode(expected)))
  lu.assertEquals(seen, { found = expected, failed = { "failed" }, range = "1 point, filtered from 5" })
end

function T.test_the_chooser_adds_and_removes_columns()
  local seen = visit [[
    const note = page.one("#estimates").checkVisibility();
    page.sort("cycles");
    page.click("#choose");
    for (const name of ["l1.hits", "cycles", "estimated.area", "arch", "arch"]) {
      page.click(`#chooser [value="${name}"]`);
    }
    return {
      headings: page.texts("#table [data-column]").join(" "),
      hits: page.column("l1.hits"),
      notes: [note, page.one("#estimates").checkVisibility()],
    };
  ]]
  lu.assertEquals(seen.headings, "arch workload l2.size status speedup seconds dram.utilization bottleneck l1.hits")
  lu.assertEquals(seen.hits, { "7", "", "5", "", "6" })
  lu.assertEquals(seen.notes, { true, false })
end

function T.test_a_row_opens_its_own_details()
  local seen = visit [[
    page.sort("cycles");
    page.click("#table tbody tr:nth-child(2) td");
    const [fill, track] = ["#states .track span", "#states .track"].map((part) => page.one(part).offsetWidth);
    const seen = {
      title: page.text("#details-title"),
      settings: page.texts("#settings dd"),
      states: page.texts("#states li"),
      bar: fill / track,
      utilization: page.texts("#utilization li"),
      groups: page.texts("#details h4"),
      fields: page.texts("#details .groups dl > div"),
    };
    page.press("ArrowRight");
    page.click("#next-point");
    seen.next = [page.text("#details-title"), page.text("#error"), page.all(".bars").length];
    const closed = new Promise((resolve) => page.one("#details").addEventListener("close", resolve));
    page.click("#close");
    await closed;
    return { ...seen, open: page.one("#details").open, focus: document.activeElement.ariaLabel };
  ]]
  lu.assertEquals(seen.title, "Point 1 ok")
  lu.assertEquals(seen.settings, { "a", "k2", "1 MiB" })
  lu.assertEquals(seen.states, { "wait75.0%", "selected25.0%" })
  lu.assertAlmostEquals(seen.bar, 0.75, 0.01)
  lu.assertEquals(seen.utilization, { "dram87.5%" })
  lu.assertEquals(seen.groups, { "overall", "dram", "l1", "states", "estimatedestimate" })
  lu.assertEquals(#seen.fields, 9)
  lu.assertTableContains(seen.fields, "hits7")
  lu.assertEquals(seen.next, { "Point 2 failed", 'line 3: "x", then\nmore', 0 })
  lu.assertEquals({ seen.open, seen.focus }, { false, "Details of point 2" })
end

function T.test_the_provenance_shows_the_manifest_but_for_its_hashes()
  local seen = visit [[
    for (const fold of page.all("#provenance summary")) fold.click();
    return {
      all: page.one("#provenance").innerText,
      command: page.text("#command"),
      script: page.text("#script"),
      archs: page.texts("#archs tbody td"),
      differing: page.texts("#archs .differs th"),
    };
  ]]
  lu.assertEquals(seen.command, [[gpux 'my study.lua' -n 'it'\''s']])
  lu.assertEquals(seen.script, manifest().script.text)
  lu.assertEquals(seen.archs, { "6 MiB", "6 MiB", "2", "4" })
  lu.assertEquals(seen.differing, { "sms" })
  for part in ("gpux verify,1.2.3,9223372036854775807,lib.lua,depth,77,4321,novelty,unforeseen,false"):gmatch "[^,]+" do
    lu.assertStrContains(seen.all, part)
  end
  for digit = 1, 5 do
    lu.assertEquals(seen.all:find(hash(tostring(digit))) ~= nil, digit <= 2) -- the versions
  end
end

function T.test_a_real_study_with_its_figure()
  helpers.skip_without "gnuplot"
  local study, path
  helpers.capture(function()
    local workloads = { gpux.workload("vecadd"):with { n = 1024 } }
    study = gpux.sweep { name = "reported", arch = helpers.small, workloads = workloads, vary = { sms = { 1, 2 } } }
    path = study:plot { x = "sms", y = "cycles", title = "50% of #1 & µ", file = "cycles.svg" }
  end)
  local svg = files.read(path)
  local figures = { { title = "One", file = "cycles.svg", svg = svg }, { title = "Two", file = "b.pdf", svg = svg } }
  local seen = browser.visit(
    report.html { manifest = { name = "reported" }, csv = files.read(study.csv), figures = figures },
    [[
      const link = page.one("figure a");
      page.click("#table tbody td");
      return {
        decoded: page.all("figure img").map((image) => image.naturalWidth > 0 && image.height > 100 && image.alt),
        downloads: page.all("figure a").map((link) => link.download),
        svg: decodeURIComponent(link.href.slice("data:image/svg+xml,".length)),
        cycles: page.column("cycles").map((text) => Number(text.replaceAll(",", ""))),
        states: page.all("#states .number").reduce((sum, share) => sum + Number(share.title), 0),
        stray: page.texts("#table [data-column]").filter((name) => /warp_|blocks|registers/.test(name)),
      };
    ]]
  )
  lu.assertEquals(seen.decoded, { "One", "Two" })
  lu.assertEquals(seen.downloads, { "cycles.svg", "b.svg" })
  lu.assertEquals(seen.svg, svg)
  lu.assertEquals(seen.cycles, { study.rows[1].result.cycles, study.rows[2].result.cycles })
  lu.assertAlmostEquals(seen.states, 1, 1e-9)
  lu.assertEquals(seen.stray, {})
end

function T.test_users_text_stays_text()
  local text = [[</script><!-- <script> </title>"'><img src=x onerror="throw 1"> &amp; %3C %1 {{csv}} \ µ日本😀]]
  local raw, shown = text .. "\xff\xe2<", text .. "\u{FFFD}\u{FFFD}<"
  local quoted = '"' .. raw:gsub('"', '""') .. '"'
  local svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><text>\xff</text></svg>'
  local html = report.html {
    manifest = { name = raw, script = { path = raw, text = raw }, archs = { [raw] = { [raw] = raw } }, [raw] = raw },
    csv = ("arch,workload,status,error,%s,constructor\n%s,'' =1+1,failed,\"a\r\0b\",%s,'tis\n"):format(
      quoted,
      quoted,
      quoted
    ),
    figures = { { title = raw, file = raw, svg = svg } },
    script = true,
  }
  local seen = browser.visit(
    html,
    [[
      page.click("#choose");
      page.click("#table tbody td");
      const places = ["h1", "figcaption span", "#script", "#archs td", "#archs tbody th", "#table td", "#settings dd"];
      return {
        texts: [...places.map(page.text), page.one("img").alt, page.texts("#table [data-column]").at(3)],
        others: [...page.column("workload"), ...page.column("constructor"), page.text("#error")],
        images: page.all("img").length,
      };
    ]]
  )
  lu.assertEquals(#seen.texts, 9)
  for _, found in ipairs(seen.texts) do
    lu.assertEquals(found, shown)
  end
  lu.assertEquals(seen.others, { "' =1+1", "'tis", "a\r\0b" })
  lu.assertEquals(seen.images, 1)
end

function T.test_a_large_study_is_sorted_as_a_whole_and_shown_in_pages()
  local lines = { "arch,workload,status,error,cycles" }
  for i = 1, 10007 do
    lines[i + 1] = "a,k,ok,," .. i * 7919 % 10007 -- a prime count, so each of 0 to 10006 comes once
  end
  local seen = visit(
    [[
      const view = () => [page.text("#range"), page.column("cycles")[0], page.column("cycles").at(-1)].join(" ");
      const steps = [
        () => page.sort("cycles"),
        () => page.click("#next-page"),
        () => page.type("#page", 999),
        () => page.sort("cycles"),
      ];
      return steps.map((step) => (step(), view()));
    ]],
    table.concat(lines, "\n")
  )
  lu.assertEquals(seen, {
    "1–50 of 10,007 points 0 49",
    "51–100 of 10,007 points 50 99",
    "10,001–10,007 of 10,007 points 10,000 10,006",
    "1–50 of 10,007 points 10,006 9,957",
  })
end

function T.test_a_study_without_points_says_so()
  for _, csv in ipairs { "", "arch,workload,status,error\n" } do
    local html = report.html { manifest = {}, csv = csv }
    lu.assertEquals(browser.visit(html, 'return page.one("#nothing").innerText;'), "This study has no points.")
  end
end

function T.test_the_browser_notices_errors_and_requests()
  local html = '<html><meta charset="utf-8"><script>missing()</script><img src="absent.png"></html>'
  local outcome = browser.observe(html, "")
  lu.assertStrContains(outcome.errors[1], "missing is not defined")
  lu.assertEquals(outcome.errors[2], "IMG did not load")
  lu.assertTableContains(outcome.requests, "absent.png")
end

function T.test_equal_content_gives_equal_pages()
  lu.assertEquals(report.html { manifest = manifest(), csv = CSV }, report.html { manifest = manifest(), csv = CSV })
end

return T
