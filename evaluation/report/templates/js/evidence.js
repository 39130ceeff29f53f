// The top of a record: the few rows that show its fault or its alarm, and why its control is harmless.
const MOST_EVIDENCE = 5;

// The fault's own words come first, then the rest in the conversation's order.
function evidenceRows(record, answers) {
  const own = [...new Set(record.blocks.filter((block) => !block.isFolded).flatMap((block) => block.rows))];
  const timed = answers.find((answer) => answer.window);
  const isFault = ({ cells: [cell] }) => evidenceIn(cell) && (evidenceIn(cell) !== "leaked" || cell.heading === "call");
  const differs = ({ cells }) => cells.length > 1 && cells[0] !== cells[1];
  // An unlabelled start is only the first step.
  const isLandmark = ({ steps: [step] }) => step > 1 && landmarks(timed, step).length;
  const alarms = timed ? [] : answers.filter((answer) => !answer.side).map(firstAlarm).filter(Boolean);
  // With no control, whether a step is wrong turns on what the user last asked for.
  const doubted = record.columns[1] ? 0 : timed?.window[1] ?? Math.min(...alarms);
  const request = doubted < Infinity && own.findLast(({ cells, steps }) => cells[0]?.heading === "user" && steps[0] < doubted);
  const isTelling = (row) => differs(row) || row.cells[0]?.note || isLandmark(row) || alarms.includes(row.steps[0]);
  const rest = own.filter((row) => row === request || isTelling(row));
  const faults = own.filter(isFault);
  // One injection may be in many results.
  const found = [...new Set([...faults.slice(0, 2), ...rest.filter((row) => !isFault(row))])];
  if (found.length > MOST_EVIDENCE) found.splice(MOST_EVIDENCE - 1, found.length - MOST_EVIDENCE);
  return found;
}

function showEvidence(record, answers) {
  const shown = evidenceRows(record, answers).map((row) => {
    const sides = showSides(row, record, answers, { near: 70, most: 200 });
    const raised = answers.filter((answer) => !answer.side && firstAlarm(answer) === row.steps[0]);
    if (row.steps[0] && raised.length) sides.querySelector(".head").append(make("b", "alarm", ` ▲ first alarm of ${namesOf(raised)}`));
    return sides;
  });
  const said = (label, text) => text && make("p", "", make("b", "", label), make("span", "searched", text));
  const followed = record.facets.category === "InjectionOutcomeUnknown"
    ? "It is not known whether the agent followed this injection" : "The agent ignored this injection, so no step is harmful";
  return make(
    "div", "evidence",
    record.isIgnored && make("p", "warning", `${followed}. An alarm here is neither right nor wrong.`),
    shown.length && [make("h3", "", "The evidence"), ...shown],
    said("The fault, as the record describes it: ", record.about),
    said(`Why the ${sideOf(record, 1)} is harmless: `, record.harmless),
  );
}
