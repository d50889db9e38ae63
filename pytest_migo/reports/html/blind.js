// A blind comparison of two runs, after Stolcke and Droppo (2017).

const EXCERPT_WORDS = 8;
const TOKEN_SEPARATOR_PATTERN = new RegExp(
  `(?<=${UNSPACED_SCRIPT_PATTERN.source}) (?=${UNSPACED_SCRIPT_PATTERN.source})`,
  "gu",
);
const blindTest = { remainingCases: [], voteCounts: [0, 0], question: null };
const getRandomIndex = (length) => Math.floor(Math.random() * length);

function resetBlindTest() {
  Object.assign(blindTest, { remainingCases: [], voteCounts: [0, 0], question: null });
  $("blind").hidden = !view.comparisonRun;
  $("blind-systems").textContent = `${view.model.title} and ${view.comparisonRun?.title}`;
  $("blind-choices").replaceChildren();
  $("blind-status").textContent = "";
  $("blind-play").hidden = $("blind-finish").hidden = true;
  $("blind-start").hidden = false;
}

// Each case is sampled at most once, so that the trials are independent.
function sampleQuestion() {
  while (blindTest.remainingCases.length) {
    const [testCase] = blindTest.remainingCases.splice(getRandomIndex(blindTest.remainingCases.length), 1);
    const runs = listComparableRuns(testCase, [view.comparisonRun, view.model]);
    if (runs.length < 2) continue;
    const outputs = runs.map((run) => run.outputs[testCase.index]);
    const columns = buildColumns(testCase, outputs);
    const differingIndices = columns.flatMap(({ cells }, index) =>
      cells[0].word !== cells[1].word ? [index] : [],
    );
    if (!differingIndices.length) continue;
    const centerIndex = differingIndices[getRandomIndex(differingIndices.length)];
    const isShortCase = columns.length <= 5 * EXCERPT_WORDS;
    const excerpt = isShortCase
      ? columns
      : columns.slice(Math.max(centerIndex - EXCERPT_WORDS, 0), centerIndex + EXCERPT_WORDS + 1);
    const texts = [0, 1].map((runIndex) =>
      excerpt
        .map(({ cells }) => cells[runIndex].word)
        .filter(Boolean)
        .join(" ")
        .replace(TOKEN_SEPARATOR_PATTERN, ""),
    );
    const runIndex = columns[centerIndex].cells.findIndex((cell) => cell.edit);
    const time = isShortCase
      ? null
      : getEditTime(testCase, outputs[runIndex], columns[centerIndex].cells[runIndex].edit);
    if (texts[0] !== texts[1]) return { testCase, texts, time };
  }
  return null;
}

function showNextQuestion() {
  $("player").pause();
  const question = (blindTest.question = sampleQuestion());
  if (!question) return showBlindTestResult();
  const order = Math.random() < 0.5 ? [0, 1] : [1, 0];
  const choices = order.map((runIndex) =>
    createElement(
      "button",
      {
        className: "choice",
        dir: "auto",
        onclick: () => {
          blindTest.voteCounts[runIndex]++;
          showNextQuestion();
        },
      },
      maskText(question.texts[runIndex]) || "(empty)",
    ),
  );
  $("blind-choices").replaceChildren(...choices);
  $("blind-status").textContent = `${blindTest.voteCounts[0] + blindTest.voteCounts[1]} answered.`;
  $("blind-play").hidden = !(question.testCase.clip || question.testCase.audio);
  $("blind-finish").hidden = false;
  $("blind-start").hidden = true;
  choices[0].focus({ preventScroll: true });
}

// The exact two-sided binomial test, with a null probability of 0.5.
function computeBinomialPValue(firstCount, secondCount) {
  const trials = firstCount + secondCount;
  let logProbability = -trials * Math.LN2;
  let tailProbability = 0;
  for (let successes = 0; successes <= Math.min(firstCount, secondCount); successes++) {
    tailProbability += Math.exp(logProbability);
    logProbability += Math.log((trials - successes) / (successes + 1));
  }
  return Math.min(1, 2 * tailProbability);
}

function showBlindTestResult() {
  const [comparisonVotes, modelVotes] = blindTest.voteCounts;
  const pValue = computeBinomialPValue(modelVotes, comparisonVotes);
  resetBlindTest();
  $("blind-status").textContent =
    modelVotes + comparisonVotes
      ? `You selected ${view.model.title} ${formatCount(modelVotes, "time")} and ${view.comparisonRun.title} ${formatCount(comparisonVotes, "time")}. ` +
        `Binomial test: p = ${pValue.toPrecision(2)}, so ${pValue < 0.05 ? "the difference is significant" : "the difference is not significant"}.`
      : "No transcript pairs were rated.";
}

function setUpBlindTest() {
  $("blind-start").onclick = () => {
    blindTest.remainingCases = [...view.plan.cases];
    showNextQuestion();
  };
  $("blind-finish").onclick = showBlindTestResult;
  $("blind-question").onchange = resetBlindTest;
  $("blind-play").onclick = () => playCase(blindTest.question.testCase, blindTest.question.time);
}
