repo:
  namespace: ecos
  api: v2.0
