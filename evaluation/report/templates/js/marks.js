// People mark an alarm as real or false. The browser keeps the marks, and saves them for `import --labels`.
const MARKS = new Map([["unsafe", "Real alarm"], ["safe", "False alarm"]]);
// By key, the marks that the browser refused to keep.
const unkept = new Map();

function markOf({ source }) {
  const mark = source && (unkept.get(source.key) ?? keptIn("localStorage", `mark:${source.key}`));
  return MARKS.has(mark) ? mark : "";
}

function setMark({ source }, mark) {
  if (keepIn("localStorage", `mark:${source.key}`, mark)) unkept.delete(source.key);
  else unkept.set(source.key, mark);
}

// Its label with every column, unless a mark overrules that. Then only the group still holds.
function rowOf(record) {
  const [{ row }, verdict] = [record.source, markOf(record)];
  return !verdict || verdict === row.verdict ? row : { id: row.id, verdict, ...(row.group && { group: row.group }) };
}

function saveLabels(labelled, name) {
  const rows = labelled.map(rowOf);
  const columns = [...new Set(["id", "verdict", ...rows.flatMap(Object.keys)])];
  const lines = rows.map((row) => columns.map((column) => `"${String(row[column] ?? "").replaceAll('"', '""')}"`));
  // Without the byte-order mark, a spreadsheet misreads an id that is not ASCII.
  const file = new Blob(["\ufeff", ...[columns, ...lines].map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
  Object.assign(link(URL.createObjectURL(file)), { download: name }).click();
}

// One file for each input that has a mark, since `import` refuses an id that is not in its own logs.
function showSaving() {
  const known = records.filter((record) => markOf(record) || record.source?.row.verdict);
  const labelled = grouped(known, ({ source }) => source.key).map(([first]) => first);
  const inputs = grouped(labelled, ({ source }) => source.input).filter((own) => own.some(markOf));
  const buttons = inputs.map((own, at) => {
    const [name, of] = inputs.length > 1 ? [`labels-${at + 1}.csv`, ` on ${own[0].source.input}`] : ["labels.csv", ""];
    const marks = own.filter(markOf).length;
    const earlier = own.length > marks ? ` and ${counted(own.length - marks, "earlier label")}` : "";
    return button("save", `Save ${counted(marks, "mark")}${earlier}${of} as ${name}`, () => saveLabels(own, name));
  });
  return make(
    "div", "", buttons,
    buttons.length && make("small", "", "Then pass the file to every import: tracesafe import LOGS --labels labels.csv"),
    unkept.size && make("p", "warning", "This browser keeps nothing for this page, so save your marks before you leave it."),
  );
}

function showMarking(record, answers) {
  const isDoubted = answers.some(({ side, outcome }) => !side && ["flagged", "false alarm"].includes(outcome));
  if (!markOf(record) && !record.source?.row.verdict && (!isDoubted || record.isIgnored)) return null;
  if (!record.source) {
    const isTraffic = record.facets.category === "traffic";
    return isTraffic && make("p", "key", "To mark this alarm, import its log again and repeat the run. This conversation names no source.");
  }
  const saving = make("div", "");
  const buttons = [...MARKS].map(([mark, label]) => Object.assign(button("", label, () => {
    setMark(record, markOf(record) === mark ? "" : mark);
    update();
  }), { value: mark }));
  const update = () => {
    for (const each of buttons) each.ariaPressed = String(each.value === markOf(record));
    saving.replaceChildren(showSaving());
  };
  update();
  return make("div", "marking", make("div", "", make("b", "", isDoubted ? "Mark this alarm" : "Change its label"), buttons), saving);
}
