// The site's root is the nearest folder above this address that has its sitemap.
(async () => {
  for (let root = location.pathname; root; ) {
    root = root.slice(0, root.lastIndexOf("/"));
    if ((await fetch(`${location.origin}${root}/sitemap.xml`, { method: "HEAD" })).ok) {
      for (const link of document.querySelectorAll('a[href^="/"]:not([href^="//"])')) {
        link.href = new URL(location.origin + root + link.getAttribute("href"));
      }
      return;
    }
  }
})();
