// The baseline's reply token by token, darker where the candidate's probabilities moved further.

const NATS_OF_LEVELS = [0.01, 0.05, 0.25, 1];

function tokenNode([text, nats, instead]) {
  const level = NATS_OF_LEVELS.filter((least) => nats >= least).length;
  const node = element("span", `token level-${level}${instead === null ? "" : " parts"}`, printable(text));
  node.title = `${nats} nats`;
  if (instead !== null) node.append(element("sup", "", printable(instead.trim() || JSON.stringify(instead))));
  return node;
}

function tokenPanel(tokens) {
  const key = NATS_OF_LEVELS.map((least, at) => element("span", `token level-${at + 1}`, `≥ ${least}`));
  const heading = [
    element("b", "", "The baseline's reply"),
    " · KL in nats ",
    element("span", "key", ...key),
    " · raised: the candidate's likeliest token, where it is another",
  ];
  return panel("reply tokens", heading, tokens.map(tokenNode));
}
