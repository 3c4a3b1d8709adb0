/* The page's style sheet. `--c` is the colour of the nearest split or field. */
#include "tools/report/html.h"

static const char *const RULES[] = {
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--dim:#667085;"
    "--line:#e3e6ec;--c:#7d8797}",
    "@media(prefers-color-scheme:dark){:root{--page:#12151c;--card:#1b202a;--ink:#e4e8ef;"
    "--dim:#98a2b3;--line:#2d3442}}",
    ".c0{--c:#3b74d9}.c1{--c:#ee9326}.c2{--c:#21a179}.c3{--c:#9a5fd6}.c4{--c:#e0567c}"
    ".c5{--c:#1ba7c4}.c6{--c:#97a825}.c7{--c:#b9714a}.c8{--c:#6467e0}.c9{--c:#cf5bbd}",
    "*{box-sizing:border-box}",
    "body{margin:0 auto;padding:28px 24px 48px;max-width:1160px;background:var(--page);"
    "color:var(--ink);font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}",
    "h1{margin:0;font-size:26px}h2{margin:36px 0 12px;font-size:19px}"
    "h3{margin:0 0 8px;font-size:15px}h4{margin:0;font-size:14px}",
    "p{margin:4px 0 10px;color:var(--dim)}.dim,small{color:var(--dim)}a{color:#3b74d9}",
    "code,.token,.time{font:12px/1.5 ui-monospace,monospace}bdi{white-space:pre-wrap}",
    "section,.tile{margin:0 0 12px;padding:14px 16px;min-width:0;overflow-x:auto;"
    "background:var(--card);border:1px solid var(--line);border-radius:10px}",
    ".tiles,.pair{display:grid;gap:0 12px}",
    ".tiles{margin-top:16px;grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}",
    ".tile{color:var(--dim)}.tile b{display:block;color:var(--ink);font-size:22px}",
    ".pair{grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr))}",
    ".cards{columns:300px;column-gap:28px}",
    "table{width:100%;border-collapse:collapse}table+table,table+p,table+h3{margin-top:14px}",
    "td,th{padding:4px 8px;text-align:left;border-top:1px solid var(--line)}",
    "th{border:0;color:var(--dim);font-size:12px;font-weight:500;overflow-wrap:normal}",
    "td:first-child,th:first-child{padding-left:0}td:last-child,th:last-child{padding-right:0}",
    "td:first-child{min-width:7em}",
    ".n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}",
    ".why td{border:0;padding-top:0;color:var(--dim)}.why td:first-child{padding-left:14px}",
    ".bar{min-width:50px;height:8px;border-radius:4px;background:var(--line);overflow:hidden}",
    ".bar i{display:block;height:100%;background:var(--c)}.wide{width:28%}",
    ".split::before,.card h4::before{content:'';display:inline-block;width:9px;height:9px;"
    "margin-right:6px;border-radius:3px;background:var(--c)}",
    ".legend{margin:4px 0 0}.legend .split{margin-right:14px}.split bdi{overflow-wrap:normal}",
    ".note{padding:8px 12px;border-left:3px solid #ee9326;background:var(--card);color:inherit}",
    "svg{display:block;width:100%;height:auto}svg rect{fill:var(--c)}svg g:hover{opacity:.7}",
    "svg line{stroke:var(--line)}svg text{fill:var(--dim);font-size:22px}",
    ".card{display:inline-block;width:100%;margin-bottom:16px;vertical-align:top}.rest{--c:#"
    "9aa3b2}",
    ".card table{font-size:12px;border-collapse:separate;border-spacing:0 2px}",
    ".card td{border:0;padding:1px 0 1px 8px}.card td:last-child{width:5.5em}",
    ".card td:first-child{padding-left:5px;border-radius:4px;background:linear-gradient(90deg,"
    "color-mix(in srgb,var(--c) 28%,transparent) var(--w,0%),transparent 0)}",
    ".control{font-style:italic;color:var(--dim)}summary{margin:14px 0;cursor:pointer}",
    ".history{margin-top:18px}.history table{margin-top:6px}",
    ".history td{padding:2px 8px 2px 0;vertical-align:baseline}",
    ".history .time{width:1%;white-space:nowrap;color:var(--dim)}",
    ".token{display:inline-block;margin:1px 3px 1px 0;padding:0 6px;border-radius:5px;"
    "background:color-mix(in srgb,var(--c) 20%,transparent)}",
    ".token small{font-size:inherit;color:color-mix(in srgb,var(--c) 55%,var(--ink))}",
    ".drifted{color:#d1395f;font-weight:600}.shift th{padding:6px 0 0 8px}"
    ".shift th:first-child{padding-left:5px}.shift td.n{width:4.6em}",
    ".shift td:first-child{background:linear-gradient(90deg,#3b74d955 var(--a,0%),transparent 0) "
    "top/100% 50% no-repeat,linear-gradient(90deg,#ee932666 var(--b,0%),transparent 0) "
    "bottom/100% 50% no-repeat!important}",
    "@media print{body{print-color-adjust:exact}.card,.history,svg{break-inside:avoid}}",
};

void evt_html_style(evt_text *page) {
    evt_html(page, "<style>\n");
    for (size_t i = 0; i < sizeof RULES / sizeof *RULES; i++)
        evt_text_printf(page, "%s\n", RULES[i]);
    evt_html(page, "</style>\n");
}
