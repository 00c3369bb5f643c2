-- The file formats: how to set gnuplot up so that a point is a point, and what to mend in its output.
local formats = {}

local SVG_DPI, PNG_DPI = 96, 300

---@class gpux.Format
---@field terminal fun(page: gpux.Page): string
---@field mark number the pointsize of a mark one point across
---@field tick number the scale of a tick one point long
---@field finish fun(bytes: string, page: gpux.Page): string

local font_scale

---The layout assumes Helvetica's widths. Where the system has only a wider substitute, text shrinks to match.
---@return number
local function cairo_font_scale()
  if not font_scale then
    local pipe <close> = io.popen "fc-match -f '%{family}' Helvetica 2>/dev/null"
    local family = pipe and pipe:read "a" or ""
    font_scale = (family:find "DejaVu" or family:find "Vera") and 0.87 or 1
  end
  -- The cairo terminals count 96 points to the inch for text.
  return font_scale * 72 / 96
end

---@type gpux.Format
formats.svg = {
  terminal = function(page)
    local scale = SVG_DPI / 72
    local options = 'svg size %.0f,%.0f font "Helvetica,7" fontscale %.4f linewidth %.4f dashlength 1.1'
    return options:format(scale * page.width, scale * page.height, scale, scale)
  end,
  mark = 0.24,
  tick = 0.19,
  finish = function(svg, page)
    -- gnuplot lets these two through from a user's text. The later patterns need a tag, where that cannot be.
    svg = svg:gsub("&#x", "&amp;#x"):gsub("]]>", "]]&gt;")
    local size = ('<svg width="%gin" height="%gin"'):format(page.inches.width, page.inches.height)
    svg = svg:gsub('<svg%s+width="%d+" height="%d+"', size, 1)
    svg = svg:gsub("<title>[^<]*</title>", ""):gsub("<desc>[^<]*</desc>", "")
    svg = svg:gsub("<[^>]*>", function(tag)
      tag = tag:gsub('font%-family="Helvetica"', 'font-family="Helvetica, Arial, sans-serif"')
      return (tag:gsub(' id="gnuplot_[%w_]*"', ""))
    end)
    return (svg:gsub("<g [^>]*>%s*</g>\n", ""))
  end,
}

---Objects in a PDF are found by their offsets, so a replacement must be exactly as long.
---@param pdf string
---@param pattern string
---@param replacement string
---@return string
local function overwrite(pdf, pattern, replacement)
  return (
    pdf:gsub(pattern, function(old)
      return #replacement <= #old and replacement .. (" "):rep(#old - #replacement) or old
    end, 1)
  )
end

---@type gpux.Format
formats.pdf = {
  terminal = function(page)
    local options = 'pdfcairo size %.4fin,%.4fin font "Helvetica,7" fontscale %g linewidth 2 dashlength 1.5'
    return options:format((page.width + 0.01) / 72, (page.height + 0.01) / 72, cairo_font_scale())
  end,
  mark = 0.167,
  tick = 0.28,
  -- gnuplot rounds the page down to whole points, and cairo stamps it with the time.
  finish = function(pdf, page)
    local box = ("/MediaBox[0 0 %g %g]"):format(72 * page.inches.width, 72 * page.inches.height)
    return overwrite(overwrite(pdf, " */MediaBox %[[%d ]*%]", box), "/CreationDate %b()", "")
  end,
}

---@type gpux.Format
formats.png = {
  terminal = function(page)
    local scale, inches = PNG_DPI / 72, page.inches
    local options = 'pngcairo size %.0f,%.0f font "Helvetica,7" fontscale %.4f linewidth %.4f dashlength 1.8'
    return options:format(PNG_DPI * inches.width, PNG_DPI * inches.height, scale * cairo_font_scale(), scale)
  end,
  mark = 0.69,
  tick = 0.36,
  finish = function(png)
    return png
  end,
}

return formats
