// Show what each model makes of the text that was tried. The server has escaped it.
document.addEventListener("answer", ({ detail }) => {
  document.getElementById("verdicts").innerHTML = detail;
});
