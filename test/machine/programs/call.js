// Takes a JSON list of [url, options], makes each call in turn, and prints how each ended.
const results = [];
for (const [url, options] of JSON.parse(process.argv[2])) {
  try {
    const response = await fetch(url, options);
    results.push({ status: response.status, ...(await response.json()) });
  } catch (error) {
    results.push({ error: error.cause?.code ?? error.message });
  }
}
console.log(JSON.stringify(results));
