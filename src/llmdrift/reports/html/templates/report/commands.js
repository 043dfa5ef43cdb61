for (const command of navigator.clipboard ? all(".command") : []) {
  const button = one("button", command);
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(one("code", command).textContent).then(
      () => (button.textContent = "Copied"),
      () => getSelection().selectAllChildren(one("code", command)),
    ),
  );
  button.hidden = false;
}
